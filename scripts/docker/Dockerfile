# Untested: no Docker engine has built this file yet.
FROM python:3.12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium chromium-sandbox fonts-liberation \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir "/src[cluster]" && rm -rf /src \
    && useradd --create-home evalsite && install -d -o evalsite /data
USER evalsite
WORKDIR /data
ENV EVALSITE_HOME=/data EVALSITE_LOG_FORMAT=json
EXPOSE 8000
CMD ["evalsite", "serve", "--host", "0.0.0.0", "--port", "8000", "--no-browser"]
