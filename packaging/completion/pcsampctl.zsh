#compdef pcsampctl pcsampd pcsamp-cubin pcsamp-exporter
# Completes the programs from what their --help says.
#
# Nothing that is typed or that a daemon answers is evaluated, which rules out _call_program.
# The helpers share the local variables of _pcsamp.

# Undoes quoting and expands a leading ~/, into REPLY.
_pcsamp_unquote() {
    REPLY=${(Q)1}
    [[ $1 == \~/* ]] && REPLY=$HOME/${REPLY#\~/}
}

_pcsamp_captures() {
    local -a names expl match mbegin mend
    local REPLY

    # _arguments has put a backslash of its own before each colon and backslash.
    _pcsamp_unquote "${${opt_args[--socket]:-$socket}//(#b)\\(?)/$match[1]}"
    names=(${(f)"$(
        timeout 3 $program ${REPLY:+--socket=$REPLY} status --json 2>/dev/null </dev/null |
            sed -En '/^  "captures": \[$/,/^  ]/s/^ {6}"name": "([[:alnum:]][[:alnum:]_.-]*)",?$/\1/p'
    )"})
    _wanted captures expl capture compadd -a names
}

# Sets REPLY to the action for a placeholder from the help: PLACEHOLDER [FLAG DESCRIPTION]
_pcsamp_action() {
    local choices

    REPLY=' '
    case $1 in
    (FILE | FILE... | PATH | OLD | NEW) REPLY=_files ;;
    (DIR) REPLY='_files -/' ;;
    (USER) REPLY=_users ;;
    (*HOST) REPLY=_hosts ;;
    (NAME) [[ $2 == --name ]] || REPLY=_pcsamp_captures ;;
    (TIER | WHAT | LAYOUT | TYPE)
        # As in "stacks (the default), source or fleet".
        choices=${${${3#only by }/ \(the default\)}/ or / }
        REPLY="(${choices//[^a-z -]})"
        ;;
    ([a-z]##) REPLY="($1)" ;;
    esac
}

# Adds to specs: LETTER FLAG PLACEHOLDER DESCRIPTION
_pcsamp_add_option() {
    local REPLY value repeat text="[${4//(#m)[][\\:]/\\$MATCH}]"

    if [[ -n $3 ]]; then
        _pcsamp_action "$3" "$2" "$4"
        value=":${3//:/\\:}:$REPLY"
    fi
    [[ $4 == *'may be repeated'* || $2 == --host ]] && repeat='*'
    specs+=("$repeat$2${3:+=}$text$value")
    [[ -n $1 ]] && specs+=("$repeat$1${3:++}$text$value")
}

# Adds to specs for each placeholder of a usage line.
_pcsamp_add_operands() {
    local REPLY operand

    for operand in ${=1//[][]}; do
        case $operand in
        (OPTION... | --) ;;
        (COMMAND)
            specs+=('(-):command: _command_names -e' '*::argument:_normal')
            return
            ;;
        (FILE...) specs+=('*:file:_files') ;;
        (*)
            _pcsamp_action $operand
            specs+=(":${(L)operand}:$REPLY")
            ;;
        esac
    done
}

# Fills specs and entries from the help of the program, or of its command $1.
_pcsamp_read_help() {
    local -a match mbegin mend
    local MATCH MBEGIN MEND line
    local help=$($program $@ --help 2>/dev/null </dev/null)

    specs=() entries=()
    # A deeply indented line continues the one before.
    for line in ${(f)${help//$'\n' (#c12,)/  }}; do
        if [[ $line =~ '^ +((-[[:alpha:]]), )?(--[a-z0-9-]+)( ([[A-Z][^ ]*))?(  +(.*))?$' ]]; then
            _pcsamp_add_option "$match[2]" "$match[3]" "$match[5]" "${match[7]// ##/ }"
        elif [[ $# == 0 && $line =~ '^  ([a-z]+)( [A-Z]+)?  +([A-Z].*)' ]]; then
            entries+=("$match[1]:${match[3]// ##/ }")
        elif [[ $# == 1 && $line =~ "^(Usage:)? +[a-z-]+ $1 ([^<]*)" ]]; then
            _pcsamp_add_operands "$match[2]"
        fi
    done
}

_pcsamp() {
    local curcontext=$curcontext state state_descr program socket REPLY
    local -a line specs entries
    local -A opt_args

    _pcsamp_unquote $words[1]
    program=$REPLY
    _pcsamp_read_help
    (($#entries)) && specs+=('(-): :->command' '(-)*:: :->arguments')
    _arguments -C -S : $specs && return

    case $state in
    (command) _describe -t commands command entries ;;
    (arguments)
        (($entries[(I)${(b)words[1]}:*])) || return
        curcontext=${curcontext%:*:*}:$service-$words[1]:
        socket=$opt_args[--socket]
        _pcsamp_read_help $words[1]
        _arguments -S : $specs
        ;;
    (*) return 1 ;;
    esac
}

_pcsamp "$@"
