# For hosts with no GPU: docker compose -f docker-compose.yml -f docker-compose.cpu.yml up
services:
  api:
    image: kgrec-api:cpu
    build: {target: api-cpu}
    runtime: !reset null
    deploy: !reset null
  worker:
    image: kgrec-worker:cpu
    build: {target: worker-cpu}
    runtime: !reset null
    deploy: !reset null
