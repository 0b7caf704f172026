from urllib.parse import parse_qsl

from channels.generic.websocket import AsyncWebsocketConsumer
from pydantic import TypeAdapter, ValidationError

from runs.web.live import feed
from runs.web.live.changes import Cursor

_cursor = TypeAdapter(Cursor)


class RunConsumer(AsyncWebsocketConsumer):
    """`/ws/runs/ID/?since=REVISION`, with `&cards=1` or `&rollout=ID`. A page only listens."""

    viewer: feed.Viewer | None = None

    @property
    def run_id(self) -> int:
        return int(self.scope["url_route"]["kwargs"]["run_id"])

    async def connect(self) -> None:
        try:
            cursor = _cursor.validate_python(dict(parse_qsl(self.scope["query_string"].decode("latin-1"))))
        except ValidationError:
            await self.close()
            return
        await self.accept()
        self.viewer = feed.Viewer(self, cursor)
        feed.join(self.run_id, self.viewer)

    async def disconnect(self, code: int) -> None:
        if self.viewer:
            feed.leave(self.run_id, self.viewer)
