import os

from channels.routing import ProtocolTypeRouter, URLRouter
from django.contrib.staticfiles import finders
from django.core.asgi import get_asgi_application
from servestatic import ServeStaticASGI

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalsite.settings")
pages = ServeStaticASGI(get_asgi_application(), max_age=600, allow_all_origins=False)

from evalsite.access.sockets import guarded  # noqa: E402
from runs.web.routing import websocket_urlpatterns  # noqa: E402

# Straight from where they are installed, so there is no collectstatic step. The first folder wins.
_folders = [storage.location for finder in finders.get_finders() for storage in finder.storages.values()]  # type: ignore[attr-defined]
for _folder in reversed(_folders):
    pages.add_files(_folder, prefix="static/")

application = ProtocolTypeRouter({"http": pages, "websocket": guarded(URLRouter(websocket_urlpatterns))})
