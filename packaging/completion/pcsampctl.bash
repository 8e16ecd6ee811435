# shellcheck shell=bash
# Completes pcsampctl, pcsampd, pcsamp-cubin and pcsamp-exporter from what their --help says.
#
# Nothing that is typed or that a daemon answers is evaluated, which rules out eval and compgen -W.
# The helpers share the local variables of _pcsamp.

_pcsamp_offer() {
    local candidate
    for candidate; do
        [[ $candidate == "$current"* ]] && COMPREPLY+=("$candidate")
    done
    return 0
}

# Undoes the usual ways to quote a path, and expands a leading ~/.
_pcsamp_unquote() {
    case $1 in
    \'*\' | \"*\") printf '%s' "${1:1:${#1}-2}" ;;
    \~/*) _pcsamp_unquote "$HOME/${1:2}" ;;
    *) printf '%s' "${1//\\/}" ;;
    esac
}

# Fills words up to the cursor, joining what Readline has split at = and :, and starts with the
# index of each in COMP_WORDS.
_pcsamp_read_line() {
    local rest=${COMP_LINE:0:COMP_POINT} i piece
    for ((i = 0; i <= COMP_CWORD; i++)); do
        if [[ $i == 0 || $rest == [[:space:]]* ]]; then
            words+=("")
            starts+=("$i")
            rest=${rest#"${rest%%[![:space:]]*}"}
        fi
        piece=${rest:0:${#COMP_WORDS[i]}}
        words[-1]+=$piece
        rest=${rest:${#piece}}
    done
}

# Fills commands, operands (of the command in $1), and by flag: values and descriptions.
_pcsamp_read_help() {
    local line flag
    local option='^ +((-[[:alpha:]]), )?(--[a-z0-9-]+)( ([[A-Z][^ ]*))?(  +(.*))?$'
    local entry='^  ([a-z]+)( [A-Z]+)?  +[A-Z]'
    local usage="^(Usage:)? +[a-z-]+ ${1:-}( \[OPTION]\.\.\.)?( \[--])? ([^<]*)"
    commands=() operands=() values=() descriptions=()
    while IFS= read -r line; do
        if [[ $line =~ $option ]]; then
            for flag in ${BASH_REMATCH[2]} ${BASH_REMATCH[3]}; do
                values[$flag]=${BASH_REMATCH[5]}
                descriptions[$flag]=${BASH_REMATCH[7]}
            done
        elif [[ $# == 0 && $line =~ $entry ]]; then
            commands+=("${BASH_REMATCH[1]}")
        elif [[ $# == 1 && $line =~ $usage ]]; then
            IFS=' ' read -ra operands <<<"${BASH_REMATCH[4]//[\[\]]/}"
        fi
    done < <("$program" "$@" --help 2>/dev/null </dev/null)
}

_pcsamp_offer_captures() {
    local -a names
    mapfile -t names < <(
        timeout 3 "$program" ${socket:+--socket "$socket"} status --json 2>/dev/null </dev/null |
            sed -En '/^  "captures": \[$/,/^  ]/s/^ {6}"name": "([[:alnum:]][[:alnum:]_.-]*)",?$/\1/p' |
            sort -u
    )
    _pcsamp_offer "${names[@]}"
}

# Takes a description such as "stacks (the default), source or fleet".
_pcsamp_offer_choices() {
    local list=${1#only by }
    local -a choices
    list=${list/ (the default)/}
    IFS=', ' read -ra choices <<<"${list/ or / }"
    _pcsamp_offer "${choices[@]}"
}

# Takes a placeholder from the help, and the flag that it belongs to, if any.
_pcsamp_offer_value() {
    case $1 in
    FILE | FILE... | PATH | OLD | NEW) compopt -o default ;;
    DIR) compopt -o dirnames ;;
    *HOST) mapfile -t COMPREPLY < <(compgen -A hostname -- "$current") ;;
    USER) mapfile -t COMPREPLY < <(compgen -u -- "$current") ;;
    NAME) [[ ${2:-} == --name ]] || _pcsamp_offer_captures ;;
    TIER | WHAT | LAYOUT | TYPE) _pcsamp_offer_choices "${descriptions[$2]}" ;;
    [[:lower:]]*) _pcsamp_offer "$1" ;;
    esac
}

# The job's command line begins at words[$1].
_pcsamp_offer_job() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "${starts[$1]}"
    elif (($1 == ${#words[@]} - 1)); then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
    else
        compopt -o default
    fi
}

_pcsamp() {
    local IFS=$' \t\n' program current=$2 socket='' flag='' options_ended='' given=0 i word
    local -a words=() starts=() commands operands
    local -A values descriptions

    COMPREPLY=()
    program=$(_pcsamp_unquote "$1")
    _pcsamp_read_line
    _pcsamp_read_help
    for ((i = 1; i < ${#words[@]} - 1; i++)); do
        word=${words[i]}
        if [[ -n $flag ]]; then
            [[ $flag == --socket ]] && socket=$(_pcsamp_unquote "$word")
            flag=
        elif [[ -z $options_ended && $word == -?* ]]; then
            case $word in
            --) options_ended=yes ;;
            --socket=*) socket=$(_pcsamp_unquote "${word#*=}") ;;
            *[![:alnum:]-]*) ;;
            *) flag=${values[$word]:+$word} ;;
            esac
        elif ((${#commands[@]})); then
            [[ " ${commands[*]} " == *" $word "* ]] || return 0
            _pcsamp_read_help "$word"
            options_ended=
        elif [[ ${operands[given]:-} == COMMAND ]]; then
            _pcsamp_offer_job "$i"
            return
        else
            [[ ${operands[given]:-} == FILE... ]] || given=$((given + 1))
        fi
    done

    word=${words[-1]}
    if [[ -z $flag$options_ended && $word =~ ^(--[a-z0-9-]+)= ]]; then
        flag=${BASH_REMATCH[1]}
    fi
    if [[ -n $flag ]]; then
        _pcsamp_offer_value "${values[$flag]:-}" "$flag"
    elif [[ -z $options_ended && $word == -* ]]; then
        _pcsamp_offer "${!values[@]}"
    elif ((${#commands[@]})); then
        _pcsamp_offer "${commands[@]}"
    elif [[ ${operands[given]:-} == COMMAND ]]; then
        _pcsamp_offer_job "$i"
    else
        _pcsamp_offer_value "${operands[given]:-}"
    fi
}

complete -F _pcsamp pcsampctl pcsampd pcsamp-cubin pcsamp-exporter
