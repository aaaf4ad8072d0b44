# For hosts with no GPU: docker compose -f docker-compose.yml -f docker-compose.cpu.yml up
services:
  secrets:
    build: {target: cpu}
  api:
    build: {target: cpu}
    runtime: !reset null
    deploy: !reset null
  worker:
    build: {target: cpu}
    runtime: !reset null
    deploy: !reset null
