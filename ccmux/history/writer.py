"""Reading what has changed, and storing it. The caller holds the index's lock and has begun a transaction."""

import sqlite3
from collections.abc import Iterator

from ccmux.history import digest, ledger, parallel, past
from ccmux.history.digest import Digest, Facts, Piece
from ccmux.history.transcripts import File
from ccmux.reporter import Reporter

PIECE_BYTES = 4_000_000  # keeps memory flat, and lets all cores share one large transcript
COMMIT_BYTES = 400_000_000  # so that an interrupted build is not lost


class Writer:
    def __init__(self, db: sqlite3.Connection, reporter: Reporter | None, with_text: bool) -> None:
        self._db, self._reporter, self._with_text = db, reporter, with_text
        self._ledger = ledger.Ledger(db)
        self._unsaved: list[int] = []  # the files whose spending `past` has yet to be told
        self.removed_text = False

    def keep_spending(self, gone: list[int], recalled: list[str]) -> None:
        """Of a file that is gone only what it cost stays, so that no total shrinks and no copy counts again."""
        for file in gone:
            self._drop_text(file)
            if self._db.execute("SELECT 1 FROM batches WHERE file = ?", (file,)).fetchone():
                self._bury(past.of_file(self._db, file), file)
                self._unsaved.append(file)
            else:
                self._db.execute("DELETE FROM facts WHERE file = ?", (file,))
                self._db.execute("DELETE FROM files WHERE id = ?", (file,))
        for spent in past.load(recalled):
            file = self._bury(spent, None)
            for packed in spent.batches:
                self._ledger.add(file, packed, is_appended=False)

    def write(self, stale: list[tuple[File, int | None, int]]) -> None:
        """`stale` has each file, its id if it has one, and where to read it from."""
        ids, pieces = {}, []
        for file, known, start in stale:
            if known and not start:
                self._drop_text(known)
                self._ledger.forget(known)
                self._db.execute("DELETE FROM facts WHERE file = ?", (known,))
            ids[file.path], has_text = self._enter(file, known, start)
            pieces += _pieces(file, start, has_text)
        for piece, result in self._digests(pieces):
            self._store(ids[piece.file.path], piece, result)
        self._settle()

    def add_text(self) -> None:
        """For the files that were read without it."""
        ids, pieces = {}, []
        query = "SELECT id, path, base, conversation, sandbox, kind, inode, read_to FROM files WHERE NOT has_text"
        for file, *fields in self._db.execute(query).fetchall():
            self._db.execute("DELETE FROM texts WHERE file = ?", (file,))  # what an interrupted pass left
            self._db.execute("UPDATE files SET has_text = NOT read_to WHERE id = ?", (file,))
            ids[fields[0]] = file
            pieces += _pieces(File(*fields), 0, True)
        for piece, result in self._digests(pieces):
            self._store_text(file := ids[piece.file.path], result)
            self._db.execute("UPDATE files SET has_text = ? WHERE id = ?", (piece.end == piece.file.size, file))

    def _digests(self, pieces: list[Piece]) -> Iterator[tuple[Piece, Digest]]:
        sizes = [piece.end - piece.start for piece in pieces]
        done, next_commit, unreadable = 0, COMMIT_BYTES, set()
        for piece, result in parallel.run(digest.read, pieces, sizes, "Indexing conversations", self._reporter):
            if result is None or piece.file.path in unreadable:
                unreadable.add(piece.file.path)
                continue
            yield piece, result
            done += piece.end - piece.start
            if done > next_commit:
                # Each reads the keys of all responses so far, so at even steps the time would grow with the square.
                next_commit = done + max(COMMIT_BYTES, done // 4)
                self._settle()
                self._db.commit()
                self._db.execute("BEGIN IMMEDIATE")

    def _settle(self) -> None:
        self._ledger.settle()
        past.save(self._db, self._unsaved)
        self._unsaved = []

    def _drop_text(self, file: int) -> None:
        self.removed_text = True
        self._db.execute("DELETE FROM texts WHERE file = ?", (file,))

    def _bury(self, spent: past.Spent, known: int | None) -> int:
        row = (known, spent.path, spent.conversation, spent.sandbox)
        file = self._db.execute("REPLACE INTO files VALUES (?, ?, '', ?, ?, 'gone', 0, 0, 0, 0, 0, 1)", row).lastrowid
        assert file
        if spent.origin:
            query = f"REPLACE INTO facts (file, {past.ORIGIN}) VALUES (?, ?, ?, ?, ?, ?)"
            self._db.execute(query, (file, *spent.origin))
        return file

    def _enter(self, file: File, known: int | None, start: int) -> tuple[int, bool]:
        """Its id, and whether its text is indexed."""
        state = (file.inode, file.size, file.changed if start == file.size else None, start)
        if known and start:
            query = "UPDATE files SET (inode, size, changed, read_to) = (?, ?, ?, ?) WHERE id = ?"
            self._db.execute(query, (*state, known))
            return known, self._db.execute("SELECT has_text FROM files WHERE id = ?", (known,)).fetchone()[0]
        row = (known, *file[:5], *state, self._with_text or file.kind == "other")
        known = self._db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?)", row).lastrowid
        assert known
        return known, self._with_text

    def _store_text(self, file: int, result: Digest) -> None:
        if result.roles:
            self._db.execute("INSERT INTO texts VALUES (?, ?, CAST(? AS TEXT), ?)", (file, *result[-3:]))

    def _store(self, file: int, piece: Piece, result: Digest) -> None:
        db = self._db
        if result.read_to:
            db.execute("UPDATE files SET read_to = ?, checksum = ? WHERE id = ?", (*result[:2], file))
        if piece.end == piece.file.size:
            db.execute("UPDATE files SET changed = ? WHERE id = ?", (piece.file.changed, file))
            self._unsaved.append(file)
        if result.conversation and not piece.file.conversation:
            db.execute("UPDATE files SET conversation = ? WHERE id = ?", (result.conversation, file))
        if piece.file.kind == "main":
            earlier = piece.start and db.execute("SELECT * FROM facts WHERE file = ?", (file,)).fetchone()
            facts = Facts(*earlier[1:]).then(result.facts) if earlier else result.facts
            db.execute(f"REPLACE INTO facts VALUES (?{', ?' * len(facts)})", (file, *facts))
        self._store_text(file, result)
        if result.responses:
            self._ledger.add(file, result.responses, is_appended=piece.start > 0)
        if result.facts.continued_in:
            self._ledger.reconsider(file)


def _pieces(file: File, start: int, with_text: bool) -> list[Piece]:
    starts = range(start, file.size, PIECE_BYTES)
    return [Piece(file, at, min(at + PIECE_BYTES, file.size), at == start, with_text) for at in starts]
