from django.urls import path, re_path

from tasks_app.sites.practice import views

urlpatterns = [
    path("", views.page, {"name": "index"}),
    path("<slug:name>", views.page),
    re_path(r"^(?P<path>(?:miniwob|core|common)/.+)$", views.miniwob_file),
]
