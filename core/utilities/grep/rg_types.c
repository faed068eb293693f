#include "base/memory.h"
#include "utilities/grep/rg_files.h"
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

void rg_files_add_type(struct rg_files *files, const char *name, bool is_wanted) {
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(types[i].name, name) == 0 || strcmp(name, "all") == 0) {
            char rule[128];
            snprintf(rule, sizeof rule, "%s%s", is_wanted ? "" : "!", types[i].glob);
            is_known = rules_add(&files->types, rule, &(struct error){0}) == 0;
        }
    }
    if (!is_known) {
        utility_refuse(GREP_TROUBLE, "unrecognized file type: %s", name);
    }
    files->needs_type |= is_wanted;
}

void rg_files_list_types(void) {
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        printf("%s: %s\n", types[i].name, types[i].glob);
    }
}
