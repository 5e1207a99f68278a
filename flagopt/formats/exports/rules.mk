ifndef FLAGOPT_EXPORT
FLAGOPT_EXPORT := $(abspath $(lastword $(MAKEFILE_LIST)))
endif
export FLAGOPT_EXPORT
# A Makefile that looks for itself in this list would find this file.
MAKEFILE_LIST := $(filter-out $(lastword $(MAKEFILE_LIST)),$(MAKEFILE_LIST))
# So that a make which this one starts reads this file too.
export MAKEFILES := $(if $(word 2,$(FLAGOPT_EXPORT)),$(MAKEFILES),$(sort $(MAKEFILES) $(FLAGOPT_EXPORT)))

# The flags are added to these variables. Set it to nothing if the build uses them for more than compiling.
FLAGOPT_VARIABLES ?= CFLAGS CXXFLAGS $(if $(filter %ld,$(if $(filter default environment,$(origin LD)),,$(LD))),,LDFLAGS)
# The script below then moves them to the end of each compile and link, and adds them where they are missing.
# It needs GNU Make 4 and a POSIX shell. Set this to nothing to do without it.
FLAGOPT_USE_LAUNCHER ?= $(if $(filter Windows_NT,$(OS)),,$(filter output-sync,$(.FEATURES)))

# Make expands GPATH once, after it has read every makefile. So it does not matter where this file is included.
# With FLAGOPT_OFF=1 this file does nothing, which is how flagopt builds a project without it.
flagopt_applied :=
GPATH += $(if $(flagopt_applied)$(FLAGOPT_OFF),,$(eval $(value flagopt_apply)))
define flagopt_apply
flagopt_applied := yes
$(foreach flagopt_each,$(FLAGOPT_VARIABLES),$(eval $(call flagopt_append,$(flagopt_each))))
$(if $(FLAGOPT_USE_LAUNCHER),$(eval $(value flagopt_install)))
undefine flagopt_install
undefine flagopt_apply
endef

# `override` would also silence the project's own `%.o: CFLAGS += ...`, so it is used only where it must be.
flagopt_append = %: private $(if $(filter command override,$(origin $1)),override) $1 += $$(call flagopt_marked,$1)
flagopt_marked = -DFLAGOPT $(FLAGOPT_$(if $(filter LDFLAGS,$1),LD,C)FLAGS) -UFLAGOPT

# The script is installed under each compiler's name, first on PATH.
define flagopt_install
flagopt_scratch := $(shell mktemp)
$(file >$(flagopt_scratch),$(value FLAGOPT_SCRIPT))
flagopt_main := $(call flagopt_first,$(CC)) $(call flagopt_first,$(CXX))
flagopt_bin := $(shell PATH=$(call flagopt_quote,$(PATH)) sh $(call flagopt_quote,$(flagopt_scratch)) --install $(call flagopt_quoted,$(flagopt_main)); rm -f $(call flagopt_quote,$(flagopt_scratch)))
$(if $(filter 1,$(words $(flagopt_bin))),,$(error flagopt: cannot install the launcher. Set TMPDIR to a folder of yours that has no space in its path))
export FLAGOPT_LAUNCHER := $(flagopt_bin)/flagopt-launcher
export FLAGOPT_COMPILERS := |$(subst $() ,|,$(notdir $(flagopt_main)))|
override PATH := $(flagopt_bin):$(PATH)
export PATH
$(foreach flagopt_each,$(filter-out flagopt_% FLAGOPT_% _,$(.VARIABLES)),$(call flagopt_redirect,$(flagopt_each),$(call flagopt_compiler,$(flagopt_each))))
ifneq ($(word 2,$(FLAGOPT_EXPORT)),)
# MAKEFILES cannot hold a path with a space, so it gets a copy.
export MAKEFILES := $(sort $(MAKEFILES) $(shell cd $(flagopt_bin) && cp $(call flagopt_quote,$(FLAGOPT_EXPORT)) new$$$$ && mv -f new$$$$ flags.mk && echo $(flagopt_bin)/flags.mk))
endif
endef
flagopt_quote = '$(subst ','\'',$1)'
flagopt_quoted = $(foreach flagopt_word,$1,$(call flagopt_quote,$(flagopt_word)))

# The compiler that a variable starts with, if it does. Only a word that ends like one is expanded.
flagopt_compiler = $(if $(filter CC CXX,$1),$(call flagopt_first,$($1)),$(call flagopt_named,$(filter $(flagopt_endings),$(call flagopt_first,$(value $1)))))
flagopt_first = $(firstword $(filter-out %ccache %distcc %icecc %CCACHE$(flagopt_close),$(subst ',,$(subst ",,$1))))
flagopt_named = $(if $1,$(if $(findstring =,$1),,$(eval flagopt_found := $1)$(if $(filter $(FLAGOPT_NAMES),$(notdir $(flagopt_found))),$(flagopt_found))))
flagopt_endings := $(addprefix %,gcc g++ clang clang++ $(FLAGOPT_NAMES))
flagopt_close := )

# A compiler's path becomes that of a link to the script, in a folder that has all else that the compiler's has.
flagopt_redirect = $(and $(findstring /,$2),$(wildcard $2),$(if $(wildcard $2/.)$(findstring /flagopt-launchers-,$2),,yes),$(eval $(call flagopt_redefine,$1,$2,$(shell $(FLAGOPT_LAUNCHER) --mirror $(call flagopt_quote,$2)))))
define flagopt_redefine
$()define flagopt_own_$1 $(if $(filter simple,$(flavor $1)),:=)
$(if $(filter simple,$(flavor $1)),$$($1),$(value $1))
$()endef
flagopt_path_$1 := $2
override $1 $(if $(filter simple,$(flavor $1)),:)= $$(subst $$(flagopt_path_$1),$3,$$(flagopt_own_$1))
endef

# A bare `export` would otherwise expand these for every command.
unexport GPATH FLAGOPT_SCRIPT $(filter flagopt_%,$(.VARIABLES))
