FROM python:3.13.7-slim-trixie AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/waybill \
    && /opt/waybill/bin/pip install --no-cache-dir --constraint requirements.txt ".[all]"

FROM python:3.13.7-slim-trixie
COPY --from=build /opt/waybill /opt/waybill
RUN useradd --uid 10001 --create-home waybill
USER 10001
WORKDIR /home/waybill
ENV PATH=/opt/waybill/bin:$PATH PYTHONUNBUFFERED=1 WEB_HOST=0.0.0.0 JSON_LOGS=true
EXPOSE 8000
CMD ["gunicorn", "--config", "python:waybill.web"]
