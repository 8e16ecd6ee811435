/* The gate's entry points, for x86-64. They pass any arguments on unchanged, and can be unwound. */
#include "inject/gate/port.h"

#define PC_RELATIVE_INT32 0x1b
#define OWN_COUNTER 0
#define DEPTH 8
#define REGISTERS (8 * GATE_STACK_WORDS)
#define ENTRY (REGISTERS + 8 * GATE_REGISTER_WORDS)
#define RESULT (ENTRY + 8)
#define FLOATS GATE_CALL_SIZE
#define FRAME (FLOATS + 8 * 8)

    .text

/*
 * Every stub jumps here with its entry in r11. This is all that a dormant job's calls go through: it
 * is call_enter() and call_leave() for a thread with its own counter, and a call that no hook wants.
 */
    .p2align 6
    .type pass_quickly, @function
pass_quickly:
    .cfi_startproc
    .cfi_personality PC_RELATIVE_INT32, call_unwinding
    cmpb $0, GATE_ENTRY_QUICK(%r11)
    je pass_through_gate
    mov this_thread@gottpoff(%rip), %r10
    mov %fs:OWN_COUNTER(%r10), %rax
    test %rax, %rax
    jz pass_through_gate
    cmpl $0, %fs:DEPTH(%r10)
    jne pass_through_gate
    movl $1, (%rax)
    cmpb $0, GATE_PORT + GATE_PORT_HOOKS_ALL(%rip)
    jne 1f
    movl $1, %fs:DEPTH(%r10)
    push %rax
    .cfi_adjust_cfa_offset 8
    .rept GATE_STACK_WORDS
    push 8 + 8 * GATE_STACK_WORDS(%rsp)
    .cfi_adjust_cfa_offset 8
    .endr
    call *(%r11)
    add $8 * GATE_STACK_WORDS, %rsp
    .cfi_adjust_cfa_offset -8 * GATE_STACK_WORDS
    pop %rcx
    .cfi_adjust_cfa_offset -8
    mov this_thread@gottpoff(%rip), %r10
    movl $0, %fs:DEPTH(%r10)
    movl $0, (%rcx)
    ret
1:
    movl $0, (%rax)
    jmp pass_through_gate
    .cfi_endproc
    .size pass_quickly, . - pass_quickly

/*
 * The frame is a struct gate_call, which begins with a copy of the caller's stack arguments, just
 * where the driver expects them.
 */
    .p2align 4
    .type pass_through_gate, @function
pass_through_gate:
    .cfi_startproc
    .cfi_personality PC_RELATIVE_INT32, call_unwinding
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $FRAME, %rsp
    and $-16, %rsp
    .set word, 0
    .rept GATE_STACK_WORDS
    mov 16 + word(%rbp), %rax
    mov %rax, word(%rsp)
    .set word, word + 8
    .endr
    .irp register, rdi, rsi, rdx, rcx, r8, r9, r11
    mov %\register, word(%rsp)
    .set word, word + 8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movq %xmm\number, FLOATS + 8 * \number(%rsp)
    .endr
    mov %rsp, %rdi
    call call_enter
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movq FLOATS + 8 * \number(%rsp), %xmm\number
    .endr
    .set word, REGISTERS
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    mov word(%rsp), %\register
    .set word, word + 8
    .endr
    call *%rax
    mov %rax, RESULT(%rsp)
    mov %rsp, %rdi
    call call_leave
    mov RESULT(%rsp), %rax
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size pass_through_gate, . - pass_through_gate

    .macro stub entry
    endbr64
    lea \entry(%rip), %r11
    jmp pass_quickly
    .p2align 4
    .endm

/* For programs that link with the driver. exports.map says why the version is a hidden one. */
    .macro export name
    .pushsection .data
.Lentry_\name:
    .zero GATE_ENTRY_SIZE - GATE_NAME_SIZE
    .ascii "\name"
    .org .Lentry_\name + GATE_ENTRY_SIZE
    .popsection
    .globl linked_\name
    .type linked_\name, @function
    .symver linked_\name, \name@PCSAMP_GATE
linked_\name:
    stub .Lentry_\name
    .size linked_\name, . - linked_\name
    .endm

    .globl gate_stubs, gate_stubs_end, linked_entries, linked_entries_end
    .hidden gate_stubs, gate_stubs_end, linked_entries, linked_entries_end
    .data
    .p2align 3
linked_entries:
    .text
    .p2align 4
gate_stubs:
    .cfi_startproc
    .set number, 0
    .rept GATE_STUBS
    stub gate_entries+number*GATE_ENTRY_SIZE
    .set number, number + 1
    .endr
#include "driver_functions.inc"
    .cfi_endproc
gate_stubs_end:
    .data
linked_entries_end:
    .text

/* Asks loader.c, and then returns its answer or jumps on, with the caller's return address. */
    .macro intercept name
    .globl old_\name, new_\name, plain_\name
    .type plain_\name, @function
    .type old_\name, @function
    .type new_\name, @function
    .symver plain_\name, \name@PCSAMP_GATE
    .symver old_\name, \name@GLIBC_2.2.5
    .symver new_\name, \name@GLIBC_2.34
plain_\name:
old_\name:
new_\name:
    .cfi_startproc
    endbr64
    mov (%rsp), %rdx
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    call loader_\name
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    test %rdx, %rdx
    jz 1f
    jmp *%rdx
1:
    ret
    .cfi_endproc
    .size plain_\name, . - plain_\name
    .size old_\name, . - old_\name
    .size new_\name, . - new_\name
    .endm

    intercept dlsym
    intercept dlopen
    intercept dlclose

    .section .note.GNU-stack, "", @progbits
