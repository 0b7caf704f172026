import pytest
from django.test import Client

from evalsite.access import credentials


class Api:
    """Calls with the owner's token. Each states the status that it expects, and gives the JSON."""

    def __init__(self):
        self.headers = {"Authorization": f"Bearer {credentials.new_token(credentials.owner(), 'tests')}"}
        self.client = Client(headers=self.headers, enforce_csrf_checks=True)

    def _json(self, response, status):
        assert response.status_code == status, response.text
        return response.json() if status != 204 else None

    def get(self, path, status=200, **query):
        return self._json(self.client.get(f"/api{path}", query), status)

    def post(self, path, body="", status=200):
        return self._json(self.client.post(f"/api{path}", body, "application/json"), status)

    def patch(self, path, body, status=200):
        return self._json(self.client.patch(f"/api{path}", body, "application/json"), status)

    def delete(self, path, status=204):
        return self._json(self.client.delete(f"/api{path}"), status)

    def upload(self, path, status=200, **fields):
        return self._json(self.client.post(f"/api{path}", fields), status)


@pytest.fixture
def api(db):
    return Api()
