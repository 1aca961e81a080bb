# A site or a worker. docs/guides/large-sites.md says how to use it.
FROM python:3.11-slim

COPY . /tmp/fairmark
RUN pip install --no-cache-dir --constraint /tmp/fairmark/requirements.lock "/tmp/fairmark[cluster,dicom,postgres,s3]"
RUN useradd --create-home --uid 1000 fairmark && install --directory --owner fairmark --mode 700 /site

USER fairmark
WORKDIR /site
EXPOSE 8000
ENTRYPOINT ["fairmark"]
CMD ["--help"]
