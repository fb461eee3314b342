# shellcheck shell=bash
# Tab completion for fewbits: source this file from ~/.bashrc or ~/.zshrc, with fewbits on the PATH.
eval "$(fewbits completion)"
