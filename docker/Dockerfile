# The gpusmote command. Build from the repository root:
#   docker build -f docker/Dockerfile -t gpusmote .
# CUDA comes as wheels, so the base needs only glibc and Python 3.11 or later, with venv.
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
ARG CUDA=13
COPY . /src
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir "/src[cli,cuda${CUDA}]"

FROM ${BASE}
COPY --from=build /opt/venv /opt/venv
# /cache and HOME are open to all, as --user may name any id.
RUN useradd --uid 1000 --home-dir /tmp --no-create-home gpusmote \
    && install -d -o gpusmote /data \
    && install -d -m 1777 /cache
ENV PATH=/opt/venv/bin:$PATH \
    HOME=/tmp \
    CUPY_CACHE_DIR=/cache \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["gpusmote"]
CMD ["--help"]
