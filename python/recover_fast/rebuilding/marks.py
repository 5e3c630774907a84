"""What a client hides when it shows a file: CRLF line ends and a byte order mark."""

from codecs import BOM_UTF8

from msgspec import Struct


class Marks(Struct, frozen=True, gc=False):
    """Those of one version of a file. With no line end in it, both `crlf` and `lf` are false."""

    crlf: bool = False
    lf: bool = False
    bom: bool = False

    @classmethod
    def of(cls, data: bytes) -> "Marks":
        pairs = data.count(b"\r\n") if b"\r" in data else 0
        has_lf = data.count(b"\n") > pairs if pairs else b"\n" in data
        return cls(pairs > 0, has_lf, data.startswith(BOM_UTF8))

    @property
    def has_ends(self) -> bool:
        return self.crlf or self.lf

    @property
    def are_hidden(self) -> bool:
        return self.crlf or self.bom

    def put_on(self, data: bytes) -> bytes:
        if self.crlf and b"\r\n" not in data:
            data = data.replace(b"\n", b"\r\n")
        return BOM_UTF8 + data if self.bom and not data.startswith(BOM_UTF8) else data


def without_marks(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").removeprefix(BOM_UTF8)


def marks_by_size(shown: bytes, size: int) -> Marks | None:
    """What makes a shown text this long: both kinds of line end if there is no telling.

    None if nothing can.
    """
    extra, lines, bom = size - len(shown), shown.count(b"\n"), len(BOM_UTF8)
    if not 0 <= extra <= lines + bom:
        return None
    fitting = {
        Marks(crlf=is_crlf and lines > 0, lf=not is_crlf and lines > 0, bom=has_bom)
        for is_crlf in (False, True)
        for has_bom in (False, True)
        if extra == is_crlf * lines + has_bom * bom
    }
    return fitting.pop() if len(fitting) == 1 else Marks(crlf=True, lf=True)
