import pytest

from tasks_app.library import suite_tasks
from tests.runs.web.pages.conftest import page  # noqa: F401

pytestmark = pytest.mark.browser


def test_upload_edit_and_try_a_task(page, tmp_path):  # noqa: F811
    from playwright.sync_api import expect

    file = tmp_path / "sums.csv"
    file.write_text(
        "id,prompt,expected\n" + "".join(f"sum-{n},What is {n} + 3?,{n + 3}\n" for n in range(60))
    )
    page.goto("/admin/tasks_app/task/upload/")
    page.get_by_label("File").set_input_files(file)
    page.get_by_role("button", name="Import 60 tasks").click()

    page.locator(".action-toggle:visible").check()
    page.get_by_role("link", name="Select all 60").click()
    page.get_by_role("button", name="Change categories").click()
    page.get_by_label("Add to").fill("smoke")
    page.get_by_role("button", name="Apply").click()

    page.get_by_role("link", name="sum-2", exact=True).click()
    page.get_by_label("Verifier").select_option("numeric")
    page.get_by_label("Tolerance").fill("0.5")
    page.get_by_label("Tolerance").press("Enter")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    tasks = suite_tasks("sums")
    assert [task.categories for task in tasks] == [("smoke",)] * 60
    assert tasks[2].verifier == {"type": "numeric", "expected": "5", "tolerance": 0.5}

    page.get_by_label("Model").select_option("openai/gpt-5.4")
    page.get_by_role("button", name="Run once").click()
    expect(page.get_by_text("The answer is 5 ± 0.5").first).to_be_visible()
