// Command apibreaks runs apidiff on every package that other modules can import,
// and fails if a newer tree has removed or changed an exported name.
//
//	apibreaks OLD_TREE NEW_TREE
package main

import (
	"fmt"
	"go/types"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// modules are the directories of a tree's importable modules.
var modules = []string{".", "sdk/go"}

// tree holds packages by import path, whichever module has them.
type tree map[string]*types.Package

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: apibreaks OLD_TREE NEW_TREE")
	}
	before, after := load(os.Args[1]), load(os.Args[2])
	var found []string
	compared := 0
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if isInternal(path) || before[path].Name() == "main" {
			continue
		}
		compared++
		for _, message := range slices.Concat(breaks(before[path], after), aliasBreaks(before[path], before, after)) {
			found = append(found, path+": "+message)
		}
	}
	if len(found) > 0 {
		log.Fatal(strings.Join(found, "\n"))
	}
	fmt.Printf("no break in %d packages\n", compared)
}

func load(root string) tree {
	loaded := tree{}
	for _, module := range modules {
		config := &packages.Config{Dir: filepath.Join(root, module), Mode: packages.NeedName | packages.NeedTypes}
		all, err := packages.Load(config, "./...")
		if err != nil {
			log.Fatalf("load %s: %v", config.Dir, err)
		}
		if packages.PrintErrors(all) > 0 || len(all) == 0 {
			log.Fatalf("%s has no packages that build", config.Dir)
		}
		for _, each := range all {
			loaded[each.PkgPath] = each.Types
		}
	}
	return loaded
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func breaks(old *types.Package, after tree) (messages []string) {
	if len(old.Scope().Names()) == 0 {
		return nil
	}
	if after[old.Path()] == nil {
		return []string{"the package was removed"}
	}
	for _, change := range apidiff.Changes(old, after[old.Path()]).Changes {
		name, what, _ := strings.Cut(change.Message, ": ")
		method := name[strings.LastIndex(name, ".")+1:]
		excused := strings.HasPrefix(what, "added") && onlySealedGain(method, old, after[old.Path()])
		if !change.Compatible && !excused {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

// subject returns T from a message such as "T.Field: removed" or "(*T).Method: removed".
func subject(message string) string {
	message = strings.TrimLeft(message, "(*")
	return message[:strings.IndexAny(message, ").:,")]
}

// onlySealedGain reports whether the old interfaces that have gained a method are
// all sealed. apidiff names the interface that declares it, which may be a new one
// that they embed.
func onlySealedGain(method string, old, current *types.Package) (gained bool) {
	has := func(object types.Object) bool {
		if object == nil || !types.IsInterface(object.Type()) {
			return false
		}
		return types.NewMethodSet(object.Type()).Lookup(object.Pkg(), method) != nil
	}
	for _, name := range old.Scope().Names() {
		if before := old.Scope().Lookup(name); before.Exported() && !has(before) && has(current.Scope().Lookup(name)) {
			if !isSealed(before) {
				return false
			}
			gained = true
		}
	}
	return gained
}

// isSealed reports an interface that mentions a type from internal/. No other
// module can implement it, so it may gain methods.
func isSealed(object types.Object) bool {
	contract, isInterface := object.Type().Underlying().(*types.Interface)
	if !isInterface {
		return false
	}
	sealed := false
	for method := range contract.Methods() {
		types.TypeString(method.Type(), func(mentioned *types.Package) string {
			sealed = sealed || isInternal(mentioned.Path())
			return ""
		})
	}
	return sealed
}

// aliasBreaks covers aliases of internal types, such as the SDK's Event, of which
// apidiff compares only the names.
func aliasBreaks(old *types.Package, before, after tree) (messages []string) {
	for _, name := range old.Scope().Names() {
		alias, isType := old.Scope().Lookup(name).(*types.TypeName)
		if !isType || !alias.IsAlias() || !alias.Exported() {
			continue
		}
		target, isNamed := types.Unalias(alias.Type()).(*types.Named)
		if !isNamed || target.Obj().Pkg() == nil || !isInternal(target.Obj().Pkg().Path()) {
			continue
		}
		home := before[target.Obj().Pkg().Path()]
		if after[home.Path()] == nil {
			continue // The alias then names another type, which breaks has reported.
		}
		for _, message := range breaks(home, after) {
			if subject(message) == target.Obj().Name() {
				messages = append(messages, message)
			}
		}
	}
	return messages
}
