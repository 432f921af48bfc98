"""The bilingual files that hold a program's messages: PO and XLIFF."""
