"""An import-linter contract for the folders `ledger/rules/NAME/vN/`, however many there are.

A version may import the `allowed` packages, and any rule's version that is no higher than its own.
Nothing outside `ledger.rules` may import a version.
"""

import re

from importlinter import Contract, ContractCheck, fields, output


def version_of(module):
    found = re.match(r"ledger\.rules\.\w+\.v(\d+)(\.|$)", module)
    return int(found[1]) if found else None


def is_within(module, package):
    return module == package or module.startswith(f"{package}.")


class RuleVersions(Contract):
    allowed = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        broken = [
            (importer, imported)
            for importer in sorted(graph.modules)
            for imported in sorted(graph.find_modules_directly_imported_by(importer))
            if not self.permits(importer, imported)
        ]
        return ContractCheck(kept=not broken, metadata={"broken": broken})

    def permits(self, importer, imported):
        own, other = version_of(importer), version_of(imported)
        if own is None:
            return other is None or is_within(importer, "ledger.rules")
        if other is not None:
            return other <= own
        return any(is_within(imported, package) for package in self.allowed)

    def render_broken_contract(self, check):
        for importer, imported in check.metadata["broken"]:
            output.print_error(f"{importer} may not import {imported}")
