# One image for the gateway and every worker. It holds no weights; see docs/operating.md.
FROM python:3.13-slim-trixie AS base

FROM base AS wheel
WORKDIR /source
COPY LICENSE README.md constraints.txt pyproject.toml ./
COPY shared shared
COPY services services
RUN pip install --no-cache-dir --constraint constraints.txt hatchling \
    && hatchling build --target wheel --directory /wheel

FROM base AS environment
WORKDIR /source
# The dependencies come first, so that a change to the code does not install them again.
COPY constraints.txt pyproject.toml ./
# With `--build-arg EXTRA=gpu` the image holds CUDA's libraries. The node supplies only the driver.
ARG EXTRA=""
RUN python -c "import sys, tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
print(*project['dependencies'], *(project['optional-dependencies'][sys.argv[1]] if sys.argv[1] else ()), sep='\n')" \
        "$EXTRA" > requirements.txt \
    && python -m venv /opt/sightword \
    && /opt/sightword/bin/pip install --no-cache-dir --only-binary :all: --constraint constraints.txt --requirement requirements.txt
COPY --from=wheel /wheel /wheel
RUN /opt/sightword/bin/pip install --no-cache-dir --no-deps /wheel/sightword-*.whl

FROM base
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin sightword \
    && install -d -o 10001 -g 10001 /cache /data /weights
COPY --from=environment /opt/sightword /opt/sightword
ENV PATH=/opt/sightword/bin:$PATH
ENV HF_HOME=/weights
ENV SIGHTWORD_CACHE=/cache
ENV SIGHTWORD_HOME=/data
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["sightword"]
CMD ["serve", "--host", "0.0.0.0"]
