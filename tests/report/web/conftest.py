import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=chromium)
        yield started
        started.close()


@pytest.fixture
def opened(browser):
    """A function that opens a file. Any error in the console, and any request but the file's, fails the test."""
    problems, contexts = [], []

    def page_of(path, address="", width=1300, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on(
            "request", lambda request: request.url.startswith((path.as_uri(), "data:")) or problems.append(request.url)
        )
        page.goto(path.as_uri() + address)
        if options.get("java_script_enabled", True):
            page.locator("figure:not(.drawn)").first.wait_for(state="detached")
        return page

    yield page_of
    for context in contexts:
        context.close()
    assert problems == []
