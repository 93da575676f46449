"""Reading a report without a browser."""

import re
from html import unescape
from html.parser import HTMLParser

import rankgauge as rg

NAMES = ["<script>", "_a|b *c* `d` [e](f) &amp; ~~g~~", r"$\bad{$ 50% #x", "</svg><img src=x> 模型"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.attributes = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


def said(html):
    return " ".join("".join(Page(html).texts).split())


def first_screen(html):
    return said(html[html.index("<header>") : html.index("</header>")])


def headline(html):
    return said(re.search("<h1>.*</h1>", html)[0])


def section(html, anchor):
    return html.partition(f'<section id="{anchor}">')[2].partition("</section>")[0]


def rows(html):
    """Return the text of the cells in each row of a table."""
    cells = (re.findall(r"<td[^>]*>([^<]*)", row) for row in re.findall("<tr>.*?</tr>", html))
    return [[*map(unescape, row)] for row in cells if row]


def by_hits(metrics="hits", options=(), **systems):
    """Compare systems that are given as each user's number of hits, of at most 10."""
    lists = {name: [[*range(n), *range(10 + n, 20)] for n in own] for name, own in systems.items()}
    n_users = len(next(iter(systems.values())))
    return rg.compare(lists, truth=[range(10)] * n_users, metrics=metrics, **dict(options))
