from runs.exchange import views
from runs.web.urls import page

urlpatterns = [
    page("runs/import/", views.import_run),
    page("runs/<pk:run_id>/export/", views.export),
]
