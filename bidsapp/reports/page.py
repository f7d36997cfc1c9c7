"""The shell of every page: one HTML file that needs no network."""

import base64
import io
import math
import re
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup, escape
from PIL import Image

from bidsapp import __version__


def render(template: str, /, **context: Any) -> str:
    """Fill a template of `templates/`. Text is escaped unless it is `markupsafe.Markup`.

    Pages extend `base.html` and fill its blocks `title`, `subtitle`, `style` and `content`. The formatters
    of this module are filters, and `inline` turns a Pillow image into the `src` of an `img`.
    """
    return _environment().get_template(template).render(**context)


def data_uri(content: bytes, media_type: str) -> str:
    """A file as the `src` of an `img`."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def jpeg(image: Image.Image) -> bytes:
    """Encode a picture of slices. Full colour resolution keeps thin contours sharp."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85, subsampling=0)
    return buffer.getvalue()


def number(value: float | None, decimals: int = 2) -> str:
    """A value for a table.

    >>> number(0.456), number(float("nan")), number(-0.001), number(math.inf)
    ('0.46', 'n/a', '0.00', '∞')
    """
    if value is None or math.isnan(value):
        return "n/a"
    return f"{value:z.{decimals}f}".replace("-", "−").replace("inf", "∞")


def signed(value: float, decimals: int = 1) -> str:
    """A difference. One that rounds to nothing has no sign.

    >>> signed(0.26), signed(0.01)
    ('+0.3', '0.0')
    """
    return "+" * bool(round(value, decimals) > 0) + number(value, decimals)


def p_value(p: float) -> str:
    """As journals print it.

    >>> p_value(0.0002), p_value(0.0312), p_value(0.456)
    ('<0.001', '0.031', '0.46')
    """
    return "<0.001" if p < 0.001 else number(p, 3 if p < 0.1 else 2)


def sentence(text: str) -> str:
    """With a capital, unless the first word has its own spelling.

    >>> sentence("age alone"), sentence("pMCI alone")
    ('Age alone', 'pMCI alone')
    """
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def with_options(text: str) -> Markup:
    """A message with the options that it names set as code, which no line breaks.

    >>> print(with_options("<b> needs --confounds"))
    &lt;b&gt; needs <code>--confounds</code>
    """
    return Markup(re.sub(r"(?<!\S)--[a-z][a-z-]*", r"<code>\g<0></code>", str(escape(text))))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bidsapp.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["version"] = __version__
    environment.filters |= {own.__name__: own for own in (number, signed, p_value, sentence, with_options)}
    environment.filters["percent"] = "{:.0%}".format
    environment.filters["inline"] = lambda image: data_uri(jpeg(image), "image/jpeg")
    return environment
