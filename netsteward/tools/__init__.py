"""The work behind the commands for the person on call: a folder for each feature, over `shared`.

A tool reads files, a cluster or a process's live views. It then decides with the controllers' own
code, and returns a report, which `shared.output` prints as text or JSON.
"""
