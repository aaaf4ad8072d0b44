# Four targets. The API's have no torch, and each GPU one has only its own CUDA: 12 for FAISS, 13 for torch.
FROM python:3.15-slim-trixie AS builder
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/kgrec/bin:$PATH
RUN python -m venv /opt/kgrec
WORKDIR /source
COPY pyproject.toml ./
# The dependencies get layers of their own, which an edit to the code does not rebuild.
RUN python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
print(*p['dependencies'], *p['optional-dependencies']['s3'], sep='\n')" > worker.txt \
    && grep -v '^torch' worker.txt > api.txt

FROM builder AS wheel
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheel .

FROM builder AS api-cpu-packages
RUN pip install -r api.txt

FROM api-cpu-packages AS api-gpu-packages
# faiss-cpu and faiss-gpu own the same folder, so one has to go first.
RUN pip uninstall -y faiss-cpu && pip install faiss-gpu==1.15.1

FROM api-cpu-packages AS worker-cpu-packages
RUN pip install --index-url https://download.pytorch.org/whl/cpu torch==2.15.0 && pip install -r worker.txt

FROM api-cpu-packages AS worker-gpu-packages
RUN pip install -r worker.txt

FROM python:3.15-slim-trixie AS runtime
ENV PATH=/opt/kgrec/bin:$PATH KGREC_HOME=/data NUMBA_CACHE_DIR=/data/kernels PYTHONUNBUFFERED=1
# numba's threads need libgomp. Debian drops superseded versions, so pins would break the build.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
# A new volume takes the owner of the folder that it covers.
RUN useradd --uid 10001 --create-home kgrec && install -d -o kgrec -g kgrec /data /secrets
EXPOSE 8000

FROM runtime AS api-cpu
COPY --from=api-cpu-packages /opt/kgrec /opt/kgrec
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir --no-deps /wheel/*.whl
USER 10001
CMD ["kgrec", "serve", "--host", "0.0.0.0", "--no-worker"]

FROM runtime AS api-gpu
COPY --from=api-gpu-packages /opt/kgrec /opt/kgrec
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir --no-deps /wheel/*.whl
USER 10001
CMD ["kgrec", "serve", "--host", "0.0.0.0", "--no-worker"]

FROM runtime AS worker-cpu
COPY --from=worker-cpu-packages /opt/kgrec /opt/kgrec
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir --no-deps /wheel/*.whl
USER 10001
CMD ["kgrec", "worker"]

FROM runtime AS worker-gpu
# Triton compiles on first use.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*
COPY --from=worker-gpu-packages /opt/kgrec /opt/kgrec
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir --no-deps /wheel/*.whl
USER 10001
CMD ["kgrec", "worker"]
