/* The gate's entry points, for x86-64. They pass any arguments on unchanged, and can be unwound. */
#include "inject/gate/port.h"

#define REGISTERS (8 * GATE_STACK_WORDS)
#define ENTRY (REGISTERS + 8 * GATE_REGISTER_WORDS)
#define RESULT (ENTRY + 8)
#define FLOATS GATE_CALL_SIZE
#define FRAME (FLOATS + 8 * 8)

    .text

/*
 * Every stub jumps here with its entry in r11. The frame is a struct gate_call, which begins with a
 * copy of the caller's stack arguments, just where the driver expects them.
 */
    .p2align 4
    .type pass_through_gate, @function
pass_through_gate:
    .cfi_startproc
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

    /* The gate's own code leaves the floating-point registers alone; the loader and hooks do not. */
    mov %rsp, %rdi
    call call_try_enter
    test %rax, %rax
    jz 2f
1:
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
    .cfi_remember_state
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_restore_state
2:
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movq %xmm\number, FLOATS + 8 * \number(%rsp)
    .endr
    mov %rsp, %rdi
    call call_enter
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movq FLOATS + 8 * \number(%rsp), %xmm\number
    .endr
    jmp 1b
    .cfi_endproc
    .size pass_through_gate, . - pass_through_gate

    .macro stub entry
    endbr64
    lea \entry(%rip), %r11
    jmp pass_through_gate
    .p2align 4
    .endm

/* For programs that link with the driver. exports.map says why the version is a hidden one. */
    .macro export name
    .pushsection .data
    .p2align 3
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

    .p2align 4
    .globl gate_stubs, gate_stubs_end
    .hidden gate_stubs, gate_stubs_end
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

/* Asks loader.c, and then returns its answer or jumps on, with the caller's return address. */
    .macro intercept name
    .globl old_\name, new_\name
    .type old_\name, @function
    .type new_\name, @function
    .symver old_\name, \name@GLIBC_2.2.5
    .symver new_\name, \name@GLIBC_2.34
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
    .size old_\name, . - old_\name
    .size new_\name, . - new_\name
    .endm

    intercept dlsym
    intercept dlopen
    intercept dlclose

    .section .note.GNU-stack, "", @progbits
