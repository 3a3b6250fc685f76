# Chooses the GPUs that the CUDA module is compiled for. It has no side effects, so tests/install/architectures.cmake can
# call it.

set(LAGLENS_MIN_COMPUTE_CAPABILITY 75)

# Sets `result` to a list of VIRTUAL:REAL pairs, such as 80:90 for sm_90 code from compute_80 source. The list is empty
# if every card is below the minimum compute capability.
#   capabilities  the output of `nvidia-smi --query-gpu=compute_cap --format=csv,noheader`; empty for all generations
#   supported     the output of `nvcc --list-gpu-arch`
function(laglens_select_cuda_architectures result capabilities supported)
    string(REGEX MATCHALL "compute_[0-9]+" supported "${supported}")
    list(TRANSFORM supported REPLACE compute_ "")
    list(SORT supported COMPARE NATURAL)

    # Without a working driver, nvidia-smi prints an error, which may hold a version number.
    string(REPLACE "\n" ";" cards "${capabilities}")
    list(FILTER cards INCLUDE REGEX "^[0-9]+\\.[0-9]$")
    list(TRANSFORM cards REPLACE "\\." "")
    list(REMOVE_DUPLICATES cards)
    list(SORT cards COMPARE NATURAL)

    set(pairs "")
    set(needs_all_generations TRUE)
    if(cards)
        set(needs_all_generations FALSE)
    endif()
    foreach(card IN LISTS cards)
        if(card LESS LAGLENS_MIN_COMPUTE_CAPABILITY)
            continue()
        elseif(card IN_LIST supported)
            list(APPEND pairs ${card}:${card})
        else()
            set(needs_all_generations TRUE)
        endif()
    endforeach()

    if(needs_all_generations)
        # Code for a generation's first GPU runs on its later ones, and 11.0 exists only in embedded boards. The source
        # uses nothing later than compute_80 but one instruction, so all generations from 8.0 on share one front-end pass.
        list(FILTER supported INCLUDE REGEX "^([89]|1[02-9])0$")
        list(TRANSFORM supported PREPEND 80:)
        set(pairs 75:75 ${supported})
    endif()
    set(${result} "${pairs}" PARENT_SCOPE)
endfunction()
