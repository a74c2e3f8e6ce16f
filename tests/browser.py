"""Looking at a page in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

SELF_CONTAINED = {"scripts": 0, "sideways": 0, "styled": "solid", "outside": 0}
_FRAMES = """<!doctype html>
<iframe src="page.html" width="1200"></iframe><iframe src="page.html" width="360"></iframe>
<script>onload = () => document.body.textContent = JSON.stringify([frames[0], frames[1]].map(({document: page}) => {
  for (const details of page.querySelectorAll("details")) details.open = true;
  return {
    title: page.querySelector("h1").innerText,
    scripts: page.scripts.length,
    drawn: [...page.images].filter(image => image.naturalWidth > 0).length,
    sideways: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    styled: page.defaultView.getComputedStyle(page.querySelector(".card")).borderTopStyle,
    outside: [...page.querySelectorAll("[src], [href]")].filter(e => !/^(data|file):/.test(e.src || e.href)).length,
  };
}))</script>"""


def in_chromium(page, folder):
    """What the page shows at a desktop's width and at a phone's. It is copied alone, as it must need no other file."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    shutil.copy(page, folder / "page.html")
    (folder / "frames.html").write_text(_FRAMES)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--allow-file-access-from-files", f"--user-data-dir={folder / 'profile'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [chromium, *flags, "--dump-dom", (folder / "frames.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown, re.S)[1]))
