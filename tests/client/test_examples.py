"""What docs/client.md and the OpenAPI document show, run as it is written."""

import re
import subprocess
from pathlib import Path

from support.servers import program

PAGE = (Path(__file__).parents[2] / "docs/client.md").read_text(encoding="utf-8")


def blocks(language, server):
    return re.findall(rf"```{language}\n(.*?)```", PAGE.replace("http://127.0.0.1:8000", server.url), re.S)


def test_the_python_examples_run(client_server, monkeypatch, capsys):
    monkeypatch.setenv("KGREC_API_KEY", client_server.keys.api)
    exec("\n".join(blocks("python", client_server)), names := {})
    names["client"].close()
    *listed, awaited, framed, refused = capsys.readouterr().out.splitlines()
    assert len(listed) == 3 and all(line.startswith("Horror No.") and "Alien" in line for line in listed)
    assert framed == "{'tags': ['hot', 'drink']}"
    assert (awaited, refused) == ("personalized 10", "404 There is no item 'no such item'.")


def test_the_page_names_every_operation(client_server):
    assert not [name for name in client_server.operations if f"`{name}`" not in PAGE]


def test_a_generated_typescript_client_compiles_and_runs(client_server, tmp_path):
    program("npm")
    (commands,), (example,) = blocks("sh", client_server), blocks("ts", client_server)
    (tmp_path / "package.json").write_text('{"type": "module", "engines": {"node": ">=26"}}')
    (tmp_path / ".npmrc").write_text(
        "audit=false\nfund=false\nprefer-offline=true\nignore-scripts=true\nengine-strict=true\n"
    )
    # The second copy shows that the types are exact enough to catch a mistake.
    (tmp_path / "right.ts").write_text(example)
    (tmp_path / "wrong.ts").write_text(example.replace("k: 5", 'k: "five"'))
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, check=True)
    options = ["--strict", "--noEmit", "--skipDefaultLibCheck", "--module", "nodenext"]
    compiler = ["npx", "tsc", *options, "right.ts", "wrong.ts"]
    printed = subprocess.run(compiler, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"^(\S+)\(\d+,\d+\): error", printed, re.M) == ["wrong.ts"], printed
    call = "console.log((await (await import('./right.ts')).topTitles(process.argv[1], 'ts')).length)"
    node = ["node", "--input-type=module", "--eval", call, "--", client_server.keys.api]
    assert subprocess.check_output(node, cwd=tmp_path, text=True) == "5\n"


def test_the_server_accepts_each_example_body(client_server):
    sent = 0
    operations = sorted(client_server.operations.values(), key=lambda entry: entry[0] != "PUT")
    for method, path, operation in operations:
        if content := operation.get("requestBody", {}).get("content", {}).get("application/json"):
            ids = {p["name"]: p["example"] for p in operation.get("parameters", ()) if p["in"] == "path"}
            status = int(min(operation["responses"]))
            client_server.call(method, path.format(**ids), content["example"], status)
            sent += 1
    assert sent >= 12
