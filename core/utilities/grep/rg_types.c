#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/grep/rg_files.h"
#include "utilities/path.h"
#include "utilities/utility.h"

#include <stdio.h>

static const struct {
    const char *name;
    const char *glob;
} types[] = {
    {"asm", "*.{asm,s,S}"},
    {"c", "*.{[chH],[chH].in}"},
    {"clojure", "*.{clj,cljc,cljs}"},
    {"cmake", "{*.cmake,CMakeLists.txt}"},
    {"config", "*.{cfg,conf,config,ini}"},
    {"cpp", "*.{[ChH],[ch]pp,[ch]xx,cc,hh,inl}{,.in}"},
    {"cs", "*.cs"},
    {"csharp", "*.cs"},
    {"css", "*.{css,scss}"},
    {"csv", "*.csv"},
    {"dart", "*.dart"},
    {"docker", "*Dockerfile*"},
    {"elixir", "*.{ex,exs,eex}"},
    {"erlang", "*.{erl,hrl}"},
    {"go", "*.go"},
    {"graphql", "*.{graphql,graphqls}"},
    {"h", "*.{h,hpp}"},
    {"haskell", "*.{hs,lhs,hsc}"},
    {"html", "*.{html,htm,ejs}"},
    {"java", "*.{java,jsp,jspx,properties}"},
    {"js", "*.{js,jsx,cjs,mjs,vue}"},
    {"json", "{*.json,composer.lock}"},
    {"jsonl", "*.jsonl"},
    {"kotlin", "*.{kt,kts}"},
    {"less", "*.less"},
    {"lock", "{*.lock,package-lock.json}"},
    {"log", "*.log"},
    {"lua", "*.lua"},
    {"make", "{*.mk,*.mak,{GNUm,M,m}akefile{,.am,.in}}"},
    {"markdown", "*.{md,mdx,markdown,mdown,mkdn}"},
    {"md", "*.{md,mdx,markdown,mdown,mkdn}"},
    {"ocaml", "*.{ml,mli,mll,mly}"},
    {"perl", "*.{pl,PL,pm,perl,t}"},
    {"php", "*.{php,php[3-8],phtml}"},
    {"protobuf", "*.proto"},
    {"py", "*.{py,pyi}"},
    {"python", "*.{py,pyi}"},
    {"r", "*.{r,R,Rmd,Rnw}"},
    {"readme", "{README*,*README}"},
    {"rst", "*.rst"},
    {"ruby", "{*.rb,*.rbw,*.gemspec,Gemfile,Rakefile,config.ru}"},
    {"rust", "*.rs"},
    {"sass", "*.{sass,scss}"},
    {"scala", "*.{scala,sbt}"},
    {"sh", "{*.{sh,bash,zsh,ksh,csh},{.,}{bashrc,zshrc,profile,bash_profile}}"},
    {"sql", "*.{sql,psql}"},
    {"svelte", "*.svelte"},
    {"swift", "*.swift"},
    {"tex", "*.{tex,bib,cls,sty,ltx}"},
    {"tf", "*.tf"},
    {"toml", "{*.toml,Cargo.lock}"},
    {"ts", "*.{ts,tsx,cts,mts}"},
    {"txt", "*.txt"},
    {"typescript", "*.{ts,tsx,cts,mts}"},
    {"vue", "*.vue"},
    {"xml", "*.{xml,xsd,xsl,xslt,xhtml,dtd}"},
    {"yaml", "*.{yaml,yml}"},
    {"zig", "*.zig"},
};

struct chosen_type {
    const char *name;
    bool is_wanted;
};

void rg_files_add_type(struct rg_files *files, const char *name, bool is_wanted) {
    buffer_append(&files->chosen_types, &(struct chosen_type){name, is_wanted},
                  sizeof(struct chosen_type));
    files->needs_type |= is_wanted;
}

void rg_files_define_type(struct rg_files *files, const char *definition) {
    if (!strchr(definition, ':') || strstr(definition, ":include:")) {
        utility_fail("--type-add takes NAME:GLOB");
    }
    buffer_append(&files->defined_types, (const void *)&definition, sizeof definition);
}

static bool offer(struct rg_files *files, struct chosen_type chosen, const char *name, size_t size,
                  const char *glob) {
    if (strcmp(chosen.name, "all") != 0 && !is_word(name, size, chosen.name)) {
        return false;
    }
    AUTO_FREE char *rule = path_with_suffix(chosen.is_wanted ? "" : "!", glob);
    struct error error;
    if (rules_add(&files->types, rule, &error) < 0) {
        utility_fail("error parsing glob '%s': %s", glob, error.what);
    }
    return true;
}

void rg_files_apply_types(struct rg_files *files) {
    const struct chosen_type *chosen = (const void *)buffer_data(&files->chosen_types);
    const char **defined = (const char **)buffer_data(&files->defined_types);
    for (size_t left = buffer_size(&files->chosen_types) / sizeof *chosen; left > 0;
         left--, chosen++) {
        bool is_known = false;
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            is_known |= offer(files, *chosen, types[i].name, strlen(types[i].name), types[i].glob);
        }
        for (size_t i = 0; i < buffer_size(&files->defined_types) / sizeof *defined; i++) {
            size_t size = strcspn(defined[i], ":");
            is_known |= offer(files, *chosen, defined[i], size, defined[i] + size + 1);
        }
        if (!is_known) {
            utility_fail("unrecognized file type: %s", chosen->name);
        }
    }
}

void rg_files_list_types(void) {
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        printf("%s: %s\n", types[i].name, types[i].glob);
    }
}
