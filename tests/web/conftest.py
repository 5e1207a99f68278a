import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.tools import LONGEST_WAIT, need


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=1000 * LONGEST_WAIT)
        # The headless shell is Chromium without its windows, and costs less than half as much.
        program = shutil.which("chromium-headless-shell") or need("chromium")
        launched = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu"], timeout=1000 * LONGEST_WAIT
        )
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    context, errors = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    context.set_default_timeout(1000 * LONGEST_WAIT)
    page = context.new_page()
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    context.close()
    assert not errors
