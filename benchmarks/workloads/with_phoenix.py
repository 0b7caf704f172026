"""`phoenix serve`, with its gRPC port on loopback. No setting of its own does that."""

import sys

from grpc.aio._server import Server
from phoenix.server.main import main

add_port = Server.add_insecure_port
Server.add_insecure_port = lambda server, address: add_port(server, f"127.0.0.1:{address.rpartition(':')[2]}")
sys.argv[1:] = ["serve"]
main()
