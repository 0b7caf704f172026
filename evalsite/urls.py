from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from evalsite import status
from evalsite.access import views as access
from evalsite.api import api

# Here and not at start-up, which the command line would pay for.
admin.autodiscover()

urlpatterns = [
    path("healthz", status.health),
    path("workers/", status.workers, name="workers"),
    path("sign-in/", LoginView.as_view(template_name="access/sign_in.html"), name="sign-in"),
    path("sign-in/link/", access.sign_in_by_link),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("account/", access.account, name="account"),
    path("account/tokens/<int:pk>/revoke/", access.revoke_token, name="revoke-token"),
    path("admin/", admin.site.urls),
    path("api/", api.urls),
    path("", include("runs.exchange.urls")),
    path("", include("runs.web.urls")),
]
