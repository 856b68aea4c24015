#!/bin/sh
# Hears of process groups as "+ ID" and "- ID". When seedplan dies, even by SIGKILL, the pipe closes, and this
# ends the groups that are left. The argument is the seconds between SIGTERM and SIGKILL.
groups=' '
while read -r change group; do
    case $change in
    +) groups="$groups$group " ;;
    -) groups="${groups%% "$group" *} ${groups#* "$group" }" ;;
    esac
done
[ "$groups" = ' ' ] && exit
for group in $groups; do kill -s TERM -- "-$group"; done
sleep "$1"
for group in $groups; do kill -s KILL -- "-$group"; done
