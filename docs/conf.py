"""The site that ``make docs`` builds. Its root is the repository, so links work in both places."""

import re

import gpusmote

project, release = "gpusmote", gpusmote.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/*.rst"]
myst_heading_anchors = 3
napoleon_use_ivar = True
autodoc_typehints = "none"
html_theme, html_title, html_show_copyright = "furo", project, False


def add_contents(app, name, source):
    """The README's table of pages gives their order."""
    if name == root_doc:
        pages = re.findall(r"^\| \[.*?\]\((.*?)\.md\)", source[0], re.MULTILINE)
        entries = "\n".join([*pages, "docs/classes"])
        source[0] += f"\n```{{toctree}}\n:hidden:\n\n{entries}\n```\n"


def setup(app):
    app.connect("source-read", add_contents)
