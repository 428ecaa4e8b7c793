"""Reading what has changed, and storing it. The caller holds the index's lock and has begun a transaction."""

import sqlite3

from ccmux.history import digest, ledger, parallel, prices
from ccmux.history.digest import Digest, Facts, Piece
from ccmux.history.transcripts import File
from ccmux.reporter import Reporter

PIECE_BYTES = 4_000_000  # keeps memory flat, and lets all cores share one large transcript
COMMIT_BYTES = 400_000_000  # so that an interrupted build is not lost


class Writer:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._ledger = ledger.Ledger(db)
        self.removed_text = False

    def renew_prices(self) -> None:
        if prices.renew(self._db):
            ledger.reprice(self._db)

    def write(self, stale: list[tuple[File, int | None, int]], gone: list[int], reporter: Reporter | None) -> None:
        """`stale` has each file, its id if it has one, and where to read it from."""
        self._forget(gone + [known for _, known, start in stale if known and not start])
        self._db.executemany("DELETE FROM files WHERE id = ?", [(known,) for known in gone])
        ids, pieces = {}, []
        for file, known, start in stale:
            ids[file.path] = self._enter(file, known, start)
            pieces += [
                Piece(file, at, min(at + PIECE_BYTES, file.size), at == start)
                for at in range(start, file.size, PIECE_BYTES)
            ]
        sizes = [piece.end - piece.start for piece in pieces]
        uncommitted, unreadable = 0, set()
        for piece, result in parallel.run(digest.read, pieces, sizes, "Indexing conversations", reporter):
            if result is None or piece.file.path in unreadable:
                unreadable.add(piece.file.path)
                continue
            self._store(ids[piece.file.path], piece, result)
            uncommitted += piece.end - piece.start
            if uncommitted > COMMIT_BYTES:
                uncommitted = 0
                self._ledger.settle()
                self._db.commit()
                self._db.execute("BEGIN IMMEDIATE")
        self._ledger.settle()

    def _forget(self, files: list[int]) -> None:
        for file in files:
            self.removed_text = True
            self._ledger.forget(file)
            self._db.execute("DELETE FROM facts WHERE file = ?", (file,))
            self._db.execute("DELETE FROM texts WHERE file = ?", (file,))

    def _enter(self, file: File, known: int | None, start: int) -> int:
        state = (file.inode, file.size, file.changed if start == file.size else None, start)
        if known:
            self._db.execute(
                "UPDATE files SET (inode, size, changed, read_to) = (?, ?, ?, ?) WHERE id = ?", (*state, known)
            )
        else:
            added = self._db.execute(
                "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)", (*file[:5], *state)
            )
            known = added.lastrowid
            assert known
        return known

    def _store(self, file: int, piece: Piece, result: Digest) -> None:
        db = self._db
        if result.read_to:
            db.execute("UPDATE files SET read_to = ?, checksum = ? WHERE id = ?", (*result[:2], file))
        if piece.end == piece.file.size:
            db.execute("UPDATE files SET changed = ? WHERE id = ?", (piece.file.changed, file))
        if result.conversation and not piece.file.conversation:
            db.execute("UPDATE files SET conversation = ? WHERE id = ?", (result.conversation, file))
        if piece.file.kind == "main":
            earlier = piece.start and db.execute("SELECT * FROM facts WHERE file = ?", (file,)).fetchone()
            facts = Facts(*earlier[1:]).then(result.facts) if earlier else result.facts
            db.execute(f"REPLACE INTO facts VALUES (?{', ?' * len(facts)})", (file, *facts))
        if result.roles:
            db.execute("INSERT INTO texts VALUES (?, ?, CAST(? AS TEXT))", (file, result.roles, result.body))
        if result.responses:
            self._ledger.add(file, result.responses, is_appended=piece.start > 0)
        if result.facts.continued_in:
            self._ledger.reconsider(file)
