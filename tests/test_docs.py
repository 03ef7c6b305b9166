"""The manual and the README."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_link_and_picture_leads_somewhere():
    for page in [*ROOT.glob("docs/*.md"), ROOT / "README.md"]:
        for target, anchor in re.findall(r"\]\(([^:#)]*)#?([^:)]*)\)", page.read_text(encoding="utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
            assert anchor in ["", *("-".join(re.sub(r"[^\w -]", "", h).lower().split()) for h in headings)], page.name


def test_the_contents_and_the_readme_list_every_page_in_one_order():
    contents = re.findall(
        r"^- \[(.+?)\]\((.+?)\)", (ROOT / "docs/contents.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert sorted(["contents.md", *(page for _, page in contents)]) == sorted(p.name for p in ROOT.glob("docs/*.md"))
    table = (ROOT / "README.md").read_text(encoding="utf-8").partition("| To | Read |")[2]
    assert re.findall(r"\[([^]]+)\]\(docs/(.+?)\)", table) == contents
