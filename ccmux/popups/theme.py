"""How popups look. They use the terminal's own colours and background, so they suit a light one and a dark one."""

THEME = "ansi-dark"

CSS = """
Line { height: auto; }
#top { height: 1; }
#heading { width: auto; margin-right: 1; }
#count { width: auto; margin-left: 1; }
Field, Field:focus { width: 1fr; background: ansi_default; background-tint: transparent; }
Field:ansi > .input--cursor, Field:ansi > .input--selection {
    background: ansi_default !important; color: ansi_default !important; text-style: reverse !important;
}
Table, Preview, VerticalScroll, Editor {
    overflow-x: hidden;
    scrollbar-size-vertical: 1;
    scrollbar-background: ansi_default;
    scrollbar-background-hover: ansi_default;
    scrollbar-background-active: ansi_default;
    scrollbar-color: ansi_bright_black;
}
Table { height: 1fr; }
Preview { height: 1fr; border-top: solid ansi_bright_black; scrollbar-gutter: stable; }
Preview { border-title-align: right; border-title-color: ansi_yellow; }
.-wide #body { layout: horizontal; }
.-wide Table { width: 1fr; }
.-wide Preview { width: 1fr; border-top: none; border-left: solid ansi_bright_black; padding-left: 1; }
#notice { display: none; max-height: 50%; }
Dialog { align: center middle; background: transparent; }
#dialog {
    width: 90%; max-width: 100; height: auto; max-height: 90%; padding: 0 1;
    border: round ansi_blue; background: ansi_default;
}
#dialog VerticalScroll { height: auto; max-height: 55vh; margin-top: 1; }
#dialog Field, #dialog Editor { margin-top: 1; }
#dialog Table { height: auto; max-height: 55vh; }
Editor, Editor:focus { height: auto; min-height: 3; max-height: 50vh; padding: 0; background: ansi_default; }
Editor:ansi .text-area--cursor, Editor:ansi .text-area--selection {
    background: ansi_default !important; color: ansi_default !important; text-style: reverse !important;
}
#choices { margin-top: 1; }
"""
