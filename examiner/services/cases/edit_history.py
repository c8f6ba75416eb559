"""The undo and redo stacks of one open collection."""

from collections.abc import Callable
from dataclasses import dataclass

from examiner.store.collection import Collection
from examiner.store.page_record import PageChanges

type ChangeSource = PageChanges | Callable[[Collection], PageChanges]


@dataclass(frozen=True)
class _Step:
    """One stack entry. Saving `changes` undoes or redoes the edit that `title` names."""

    title: str
    changes: PageChanges


class EditHistory:
    """Saves page edits, and undoes and redoes them.

    A stack changes only after the store has committed, so a failed save leaves both stacks as they were.

    `apply`, `undo` and `redo` must run on the single edit thread. Each returns the changes that it saved.
    """

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self._undo_stack: list[_Step] = []
        self._redo_stack: list[_Step] = []

    def get_titles(self) -> tuple[str | None, str | None]:
        """Return the titles of the next undo step and the next redo step. Safe on any thread."""
        return _get_top_title(self._undo_stack), _get_top_title(self._redo_stack)

    def apply_edit(self, title: str, source: ChangeSource) -> PageChanges:
        """Save the changes that `source` is or computes. If a value changed, push an undo step named `title`."""
        changes = source(self.collection) if callable(source) else source
        inverse_changes = self.collection.edit_pages(changes)
        if inverse_changes:
            self._undo_stack.append(_Step(title, inverse_changes))
            self._redo_stack.clear()
        return changes

    def undo(self) -> PageChanges:
        return self._apply_top_step(self._undo_stack, self._redo_stack)

    def redo(self) -> PageChanges:
        return self._apply_top_step(self._redo_stack, self._undo_stack)

    def _apply_top_step(self, source_stack: list[_Step], target_stack: list[_Step]) -> PageChanges:
        """Save the top step of `source_stack`, and move its inverse to `target_stack`."""
        if not source_stack:
            return {}
        step = source_stack[-1]
        inverse_changes = self.collection.edit_pages(step.changes)
        source_stack.pop()
        target_stack.append(_Step(step.title, inverse_changes))
        return step.changes


def _get_top_title(stack: list[_Step]) -> str | None:
    top_steps = stack[-1:]  # One atomic read, because the edit thread may pop the stack at any time.
    return top_steps[0].title if top_steps else None
