import functools
import shutil

import pytest

from tests.helpers import in_process

_PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}


def _launched(playwright, name, program):
    if name == "firefox":
        # This channel drives an ordinary Firefox, through WebDriver BiDi.
        return playwright.firefox.launch(channel="moz-firefox", executable_path=program)
    return playwright.chromium.launch(executable_path=program, args=["--process-per-site", "--disable-gpu"])


@pytest.fixture(scope="package", params=_PROGRAMS)
def browser(request):
    program = next(filter(None, map(shutil.which, _PROGRAMS[request.param])), None)
    if not program:
        pytest.skip(f"needs {request.param}")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        started = _launched(playwright, request.param, program)
        yield started
        started.close()


@pytest.fixture
def emulation(browser):
    """Skips a test that pretends to print, to be dark or to have no scripts, where the driver cannot."""
    if browser.browser_type.name == "firefox":
        pytest.skip("Firefox's driver does not emulate media")


@pytest.fixture(scope="package")
def shared_context(browser, tmp_path_factory):
    """A context with one page that stays open, so that the others share its process."""
    from playwright.sync_api import Error

    blank = tmp_path_factory.mktemp("blank") / "blank.html"
    blank.write_text("")
    try:
        context = browser.new_context()
    except Error as error:
        if "unknown command" not in error.message:
            raise
        pytest.skip(f"the browser is too old for this Playwright: {error.message}")
    context.new_page().goto(blank.as_uri())
    return context


@pytest.fixture(scope="package")
def made(tmp_path_factory):
    """A function that gives the page that a command writes. Each page is made once."""

    @functools.cache
    def page_from(*arguments):
        path = tmp_path_factory.mktemp("page") / "page.html"
        in_process(*arguments, "-o", path)
        return path

    return page_from


@pytest.fixture
def opened(browser, shared_context):
    """A function that opens a file. Any error in the console, and any request but the file's, fails the test."""
    problems = []
    pages = []

    def page_of(path, address="", width=1300, java_script_enabled=True):
        def check_request(request):
            if not request.url.startswith((path.as_uri(), "data:")):
                problems.append(request.url)

        page = shared_context.new_page() if java_script_enabled else browser.new_page(java_script_enabled=False)
        pages.append(page)
        page.set_viewport_size({"width": width, "height": 900})
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", check_request)
        page.goto(path.as_uri() + address)
        if java_script_enabled:
            page.locator("section > figure:not(.drawn)").first.wait_for(state="detached")
        return page

    yield page_of
    for page in pages:
        page.close()
    assert problems == []
