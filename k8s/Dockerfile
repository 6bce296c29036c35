# From the repository's root: docker build -f k8s/Dockerfile -t barcast .
# BASE is any image with apt, and BUILDER any with Go.
ARG BASE=debian:bookworm-slim
ARG BUILDER=golang:1.26

FROM ${BUILDER} AS build
ARG GOPROXY
WORKDIR /src
COPY go.mod go.sum ./
COPY client client
COPY cmd cmd
COPY internal internal
COPY services services
COPY shared shared
COPY kernels kernels
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /barcast ./cmd/barcast

FROM ${BASE}
# NVIDIA's container runtime brings the driver, but not the file that registers it with the loader.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ocl-icd-libopencl1 ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && mkdir -p /etc/OpenCL/vendors \
 && echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd
COPY --from=build /barcast /usr/local/bin/barcast
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility HOME=/tmp
USER 65532:65532
WORKDIR /tmp
ENTRYPOINT ["barcast"]
