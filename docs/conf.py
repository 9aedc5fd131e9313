from sphinx.addnodes import pending_xref

project = "spark-credal"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
myst_heading_anchors = 3
autodoc_typehints = "none"


def setup(app):
    app.connect("doctree-read", _link_the_changelog)


def _link_the_changelog(app, doctree):
    """The README links to CHANGELOG.md, which this site includes as the page ``changelog``."""
    for link in doctree.findall(pending_xref):
        if link["reftarget"] == "CHANGELOG.md":
            link["reftarget"] = "changelog"
