FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /toolbus ./cmd/toolbus

# Add here what your stdio servers need, such as Node or Python.
FROM debian:stable-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates tini && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/toolbus toolbus
COPY --from=build /toolbus /usr/local/bin/toolbus
USER 10001
ENV TOOLBUS_HOME=/var/lib/toolbus TOOLBUS_KEYRING=off
VOLUME /var/lib/toolbus
EXPOSE 8080
ENTRYPOINT ["tini", "--", "toolbus"]
CMD ["serve", "--http", "0.0.0.0:8080"]
