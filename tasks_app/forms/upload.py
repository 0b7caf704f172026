from pathlib import PurePath

from django import forms

from tasks_app.errors import BadInput
from tasks_app.files import MAX_BYTES, SUFFIXES, read_tasks
from tasks_app.files.authored import check_own_suite
from tasks_app.forms.task import suite_field
from tasks_app.spec import TaskSpec


class UploadForm(forms.Form):
    file = forms.FileField(
        max_length=200,
        widget=forms.FileInput({"accept": ",".join(SUFFIXES)}),
        help_text=f"CSV, TSV, JSON, JSON Lines, YAML or xlsx, up to {MAX_BYTES // 2**20} MB.",
    )
    suite = suite_field(required=False, help_text="By default, the file's name.")

    tasks: list[TaskSpec]
    suite_name: str

    def clean(self) -> None:
        if self.errors:
            return
        file = self.cleaned_data["file"]
        self.suite_name = self.cleaned_data["suite"] or PurePath(file.name).stem
        try:
            check_own_suite(self.suite_name)
            self.tasks = read_tasks(file.name, file.read(MAX_BYTES + 1))
        except BadInput as error:
            raise forms.ValidationError(str(error)) from None
