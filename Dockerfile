FROM python:3.15-slim-trixie AS builder
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/kgrec/bin:$PATH
RUN python -m venv /opt/kgrec
WORKDIR /source
COPY pyproject.toml ./
# The dependencies get layers of their own, which an edit to the code does not rebuild.
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    > requirements.txt

FROM builder AS wheel
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheel .

FROM builder AS cpu-packages
RUN pip install --index-url https://download.pytorch.org/whl/cpu torch==2.15.0 \
    && pip install -r requirements.txt

FROM builder AS gpu-packages
# faiss-cpu and faiss-gpu own the same folder, so one has to go first.
RUN pip install -r requirements.txt \
    && pip uninstall -y faiss-cpu \
    && pip install faiss-gpu==1.15.1

FROM python:3.15-slim-trixie AS runtime
ENV PATH=/opt/kgrec/bin:$PATH KGREC_HOME=/data NUMBA_CACHE_DIR=/data/kernels PYTHONUNBUFFERED=1
# A new volume takes the owner of the folder that it covers.
RUN useradd --uid 10001 --create-home kgrec && install -d -o kgrec -g kgrec /data /secrets
EXPOSE 8000
CMD ["kgrec", "serve", "--host", "0.0.0.0"]

FROM runtime AS cpu
COPY --from=cpu-packages /opt/kgrec /opt/kgrec
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir --no-deps /wheel/*.whl
USER 10001

FROM runtime AS gpu
# Triton compiles on first use. Debian drops superseded versions, so pins would break the build.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*
COPY --from=gpu-packages /opt/kgrec /opt/kgrec
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir --no-deps /wheel/*.whl
USER 10001
