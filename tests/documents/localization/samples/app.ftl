# The program's name.
-brand = Notebook
    .gender = neuter

open = Open a file in { -brand }
    .title = Opens <b>one</b> file
    .accesskey = O
    .style = min-width: 20em
files =
    { $count ->
        [0] No files
        [one] { $count } file
       *[other] { $count } files
    }
left = You have { $count ->
        [one] one day
       *[other] { $count } days
    } left.
settings =
    { PLATFORM() ->
        [windows] Options
       *[other] Preferences
    }
help =
    Usage:
      - add a note

    Ask for more.
