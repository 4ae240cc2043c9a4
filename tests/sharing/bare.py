"""A plain bare repository as a remote, as a test reaches it behind the product's back."""

import subprocess

import orjson

_COMMITTER = ("-c", "user.name=test", "-c", "user.email=test@x.invalid")


def git(folder, *words, given=b""):
    command = ["git", "-C", str(folder), *_COMMITTER, *map(str, words)]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


class BareRemote:
    def __init__(self, root):
        git(root.parent, "init", "--quiet", "--bare", "--template=", root)
        self.root, self.address = root, f"git:{root}"

    def git(self, *words, given=b""):
        return git(self.root, *words, given=given).decode().strip()

    def refs(self, prefix="refs"):
        lines = self.git("for-each-ref", "--format=%(refname)", prefix)
        return lines.splitlines()

    def files(self, folder):
        """Those that any ref reaches."""
        return sorted(path for path in self._reachable() if path.startswith(f"{folder}/"))

    def read(self, key):
        return git(self.root, "cat-file", "blob", self._reachable()[key])

    def write(self, key, data):
        """Only in a store that was not yet gathered, like `delete`."""
        notes = self.refs("refs/ledger/new")
        if not notes:
            self.git("update-ref", "refs/ledger/index", self._changed(None, key, data))
        elif key == "ledger.toml":
            self.replace_note(notes[0], key, data)
        else:
            self._change_parcel(key, data)

    def delete(self, key):
        self._change_parcel(key, None)

    def replace_note(self, ref, path, data):
        self._move(ref, self._changed(ref, path, data))

    def _change_parcel(self, key, data):
        notes = {
            ref: orjson.loads(self.git("show", f"{ref}:note.json"))
            for ref in self.refs("refs/ledger/new")
        }
        parcels = [(ref, parcel) for ref, note in notes.items() for parcel in note["parcels"]]
        ref, parcel = max(parcels, key=lambda each: key in each[1][1])
        old, paths, segments = parcel
        parcel[0] = self._changed(old, key, data)
        self._move(f"refs/ledger/files/{old}", parcel[0])
        if data is None:
            paths.remove(key)
            parcel[2] = [row for row in segments if f"log/{row[0]}" != key]
        elif key not in paths:
            paths.append(key)
        self.replace_note(ref, "note.json", orjson.dumps(notes[ref]))

    def _move(self, ref, commit):
        self.git("update-ref", "-d", ref)
        self.git("update-ref", f"{ref.rpartition('/')[0]}/{commit}", commit)

    def _changed(self, commit, path, data):
        self.git("read-tree", commit or "--empty")
        blob = self.git("hash-object", "-w", "--stdin", given=data or b"")
        entry = f"{'0' if data is None else '100644'} {blob}\t{path}\n"
        self.git("update-index", "--index-info", given=entry.encode())
        return self.git("commit-tree", "-m", "changed", self.git("write-tree"))

    def _reachable(self):
        found = {}
        for commit in self.git("rev-list", "--all", "--max-parents=0").split():
            for line in self.git("ls-tree", "-r", commit).splitlines():
                facts, path = line.split("\t")
                found[path] = facts.split()[2]
        return found
