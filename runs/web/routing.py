from django.urls import re_path

from runs.web.live.consumer import RunConsumer

websocket_urlpatterns = [re_path(r"^ws/runs/(?P<run_id>[0-9]{1,18})/$", RunConsumer.as_asgi())]
