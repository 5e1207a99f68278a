"""Twenty flag sets that keep a program's meaning: the plain levels, LTO, and changes such as a search makes."""

FLAG_SETS = (
    "-O2",
    "-Os -flto",
    "-O1",
    "-O2 -flto",
    "-Oz -fno-inline-functions-called-once -fno-tree-loop-optimize",
    "-O3",
    "-Og",
    "-Os -flto -fipa-pta -fno-partial-inlining -finline-limit=20",
    "-O0",
    "-Oz -flto -fno-tree-sra -fno-schedule-insns2 -fconserve-stack",
    "-Os -fno-inline -fno-optimize-sibling-calls",
    "-Os -ffunction-sections -fdata-sections -fno-section-anchors -fno-tree-pre",
    "-Os -fno-jump-tables -fno-tree-switch-conversion -fno-if-conversion -fno-if-conversion2",
    "-O2 -funroll-loops -fno-tree-ch",
    "-O1 -flto",
    "-Os -fschedule-insns -fsched-pressure -frename-registers -fweb",
    "-Os -fno-tree-dominator-opts -fno-tree-fre -fno-forward-propagate -fno-gcse",
    "-Os -fgcse-sm -fgcse-las -ftree-partial-pre -fira-algorithm=priority",
    "-O3 -flto",
    "-Os -fno-move-loop-invariants -fno-ivopts -fno-tree-sink -fno-ipa-sra -fno-caller-saves",
)
