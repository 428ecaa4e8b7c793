"""The part of the blocklist that protects a machine and its sessions. In a container, these pass."""

LOCAL_BLOCKLIST = {
    "kill-by-pattern": """
        pm2|supervisorctl|forever kill|stop|stopall|delete|del|restart|restartall|reload|shutdown
        zellij kill-all-sessions|ka|kill-session
        pg_ctl stop|restart !/tmp/*|-D=[!/]*
        redis-cli|mysqladmin shutdown !-p|-P|--port|-s|-S|--socket
        brew services stop|restart|kill
        systemctl stop|restart|disable|mask|kill --user
        launchctl stop|kill|kickstart
        gradle|gradlew --stop
        colima|orb|orbctl stop|restart|delete
        docker desktop stop|restart
        taskkill|taskkill.exe ... /im|//im
        osascript -e=*quit*
    """,
    "global-config": """
        yarn config set|unset -H|--home|-g|--global
        yarn config set registry
        npm set|login|adduser !--location=project
        composer|bundle|mise|pdm|pixi|jj config|use|settings ... * * -g|--global|--user
        mise use|unuse -g|--global
        poetry config * * !--local
        conda|mamba|micromamba config --set|--add|--append|--prepend|--remove|--remove-key !--env
        conda|mamba init
        conda|mamba env remove
        brew|ollama uninstall|remove|rm
        npm|pnpm uninstall|remove|rm -g|--global
        ssh-add -D
        gpg --delete-secret-*
        go env -w|-u
        rustup|fnm|pyenv|rbenv|nodenv|goenv|jenv|asdf default|global *
        nvm alias default *
        asdf set -u|--home
        pnpm|pipx setup|ensurepath
        uv tool|python update-shell
        git lfs install|uninstall !--local|--worktree
        git maintenance start|register
        gh|glab config|alias set
        gh auth login|switch|setup-git|refresh
        gcloud|az config|account set|unset
        gcloud config configurations activate|delete
        gcloud auth activate-service-account|configure-docker
        aws configure set|import
        aws eks update-kubeconfig !--kubeconfig
        kubectl config use-context|use|set*|unset|delete-*|rename-context !--kubeconfig
        docker context use|rm
        defaults write|delete|import|rename
        gsettings|dconf set|write|reset*
        xcode-select -s|--switch|-r|--reset
        launchctl setenv|load|bootstrap|enable|disable
        security add-*|import|set-*
        security default-keychain|list-keychains -s
        mkcert -install|-uninstall
    """,
    "system-change": """
        shutdown|reboot|halt|poweroff
        init|telinit 0|6
        systemctl reboot|poweroff|halt|suspend|hibernate|isolate|rescue
        systemctl stop|restart|disable|mask|kill !--user
        service * stop|restart
        launchctl bootout|unload|remove|reboot
        security delete-*|remove-trusted-cert
        csrutil|spctl|fdesetup disable
        spctl --master-disable|--global-disable
        tccutil reset
        networksetup|systemsetup -set*
        loginctl terminate-*|kill-*
        crontab !-l
        iptables|ip6tables -F|--flush|-P
        nft flush
        mount * *
        umount *
        diskutil unmount*|umount*|eject
        ufw disable|reset
        setenforce|swapoff|useradd|userdel|usermod|deluser|groupdel|passwd|chpasswd|chsh|visudo
        apt|apt-get|dnf|yum remove|purge|autoremove !-s|--simulate
    """,
    "git-internals": """
        pre-commit|pre_commit|prek|lefthook|husky install|uninstall|init
        husky !add|set|--version
    """,
    "claude-settings": """
        claude config set|add|remove|rm
        claude mcp add*|remove
        claude plugin install|uninstall|enable|disable
    """,
    "ccmux-files": """
        pip|pipx|uv ... uninstall ... ccmux
    """,
    "ccmux-command": """
        ccmux guard allow
        ccmux config set|edit
        ccmux config get --reveal
        ccmux close|prune|merge|redact|swap|answer|rewind|sync|rename|compare|dashboard|__*
        ccmux init -y|--yes
        ccmux new --adopt
        ccmux --host
        ccmux trash|history empty|rm
        ccmux memory rm|mv|promote|edit
        ccmux logs|posture|reflect|pr --clean|--fix|--apply
        ccmux tmux setup
    """,
    "other-panes": """
        screen -X=stuff
    """,
    "prompt-others": """
        ccmux send
    """,
}
