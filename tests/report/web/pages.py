"""The samples that the browser tests open, and ways to read a page."""

from tests.helpers import SAMPLES, TRTEXEC, write
from trtview.model.profile import Profile
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.run_report import RunReport
from trtview.report.web.page import web_page

RESNET = SAMPLES / "recordings/resnet50-b32.trtview"
VIT = SAMPLES / "recordings/vit.trtview"
BUILDS = [TRTEXEC / f"resnet18-{name}" for name in ("fp16-a", "fp32", "fp16-b")]
DIFF = ("diff", *BUILDS[:2])
SPREAD = ("diff", *BUILDS)
PHONE_WIDTH = 375
ROWS = ".body [role=row]"
NAMES = ".body .text"
SELECTED = ".body [aria-selected=true]"


def page_of(folder, *runs):
    return write(folder, "page.html", web_page(RunReport(Profile(list(runs)), TreeOptions())))


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def address_of(page):
    return page.evaluate("location.hash")


def filtered(page, text):
    """Types a filter, and returns how many rows the page says are left."""
    page.get_by_label("Filter").fill(text)
    return row_count(page)


def row_count(page):
    count = page.locator("[data-kind=table] .tools > .dim").inner_text().split()[0]
    return 0 if count == "Nothing" else int(count)


def width_of(locator):
    return locator.evaluate("node => node.getBoundingClientRect().width")


def start_printing(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
