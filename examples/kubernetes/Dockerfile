# moonbox's image: the init container of every sandbox, and the server. From the checkout's root:
#   docker build -f examples/kubernetes/Dockerfile -t REGISTRY/moonbox:0.1.0 .
FROM debian:12-slim AS build
COPY . /src
RUN /src/scripts/run --version && /src/examples/kubernetes/gather /src/build/release /image

FROM scratch
COPY --from=build /image /
ENTRYPOINT ["/usr/local/bin/moonbox"]
